"""The short form of `benches/run soak`."""

import sys
from pathlib import Path

from rig.process import output_of

HERE = Path(__file__).parent


def test_answers_stay_right_while_everything_around_the_gateway_fails(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(HERE))
    report = output_of([sys.executable, HERE / "../../benches/soak.py", "--seconds", "20"])
    assert "wrong answers and failures 0" in " ".join(report.split())
