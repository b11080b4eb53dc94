import runpy
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_worked_analysis_closes_on_the_truth(capsys):
    runpy.run_path(EXAMPLES / "strange_hadrons.py")["main"]()
    peaks, spectrum = (
        [line.split() for line in part.splitlines()[1:]] for part in capsys.readouterr().out.split("\n\n")
    )

    assert [row[0] for row in peaks] == ["K0S", "Lambda", "Xi"]
    count, mass, error, width, true = np.array([row[1:3] + row[4:] for row in peaks], float).T
    assert (count > [200, 100, 15]).all()
    assert (abs(mass - true) < 1 + 2 * error).all()
    assert (width < 12).all()

    corrected, error, true = np.array([[row[4], row[6], row[7]] for row in spectrum], float).T
    assert len(true) == 5
    assert (error < 0.3 * true).all()
    assert (((corrected - true) / error) ** 2).sum() < 15  # The 1% point of chi2 for five bins.
