"""Each command's work as a skilled user would script it, with pandas and the usual libraries.

A script searches the same settings on samples of the same size, and prints the same figure. It
does less than its command, never more: it trusts the file, makes each choice once and not again
inside every fold, and works out no standard errors, intervals, reasons or notes.
"""
