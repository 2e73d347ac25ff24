import json

import pytest


@pytest.fixture
def run(cli):
    """Call a verb for JSON. The answer has the `status`, the `results` and the only `result`."""

    class Answer:
        def __init__(self, *arguments, verb="run"):
            done = cli(verb, "--format", "json", *arguments)
            self.status, self.output = done.exit_code, done.output
            self.results = json.loads(done.stdout)["results"] if done.stdout else []
            self.outcomes = [result["outcome"] for result in self.results]

        @property
        def result(self):
            (only,) = self.results
            return only

        @property
        def steps(self):
            return [step["outcome"] for step in self.result["steps"]]

    return Answer
