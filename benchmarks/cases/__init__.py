"""One module a topic, each with a list `CASES`. They are found by being here."""
