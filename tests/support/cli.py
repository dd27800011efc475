"""Runs the command line in this process."""

import json

from click.testing import CliRunner

from dashboard.cli.main import cli
from dashboard.queries.answer import to_json
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.why import why


def run(*args, status=0, **options):
    """Checks the exit status, unless `status` is None. An uncaught exception fails the test."""
    result = CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False, color=True, **options)
    assert status in (None, result.exit_code), result.output
    return result


def run_json(*args, **options):
    return json.loads(run(*args, "-o", "json", **options).stdout)


def verdicts_as_json(report):
    return json.loads(to_json(why(report, WHOLE_CLUSTER).jobs))


def saved(folder, *objects, name="dump.json"):
    """The path of a file that holds these objects as `kubectl get -o json` would print them."""
    path = folder / name
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}), encoding="utf-8")
    return path
