"""Write a table's rows beside a saved pipeline's predictions.

Arguments: TABLE MODEL OUTPUT
"""

import sys

import joblib

from benchmarks.scripts.common import read

path, model, output = sys.argv[1:]
table = read(path)
table.assign(prediction=joblib.load(model).predict(table)).to_csv(output, index=False)
