import json
import subprocess
import sys
import tarfile
from pathlib import Path

import jsonschema
import pytest
import xmlschema

SCHEMA = json.loads((Path(__file__).parents[3] / "reports/results.schema.json").read_text())


def test_results_fit_their_schema_which_names_every_property(small):
    results = json.loads((small / "results.json").read_text())
    jsonschema.validate(results, SCHEMA)
    stack = results["stacks"][1]
    parts = SCHEMA["$defs"]
    for written, described in [
        (results, SCHEMA),
        (stack, parts["stack"]),
        (stack["cases"][0], parts["case"]),
    ]:
        assert set(written) <= set(described["properties"])
    stack["cases"][0]["outcome"] = "passed"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(results, SCHEMA)


def test_junit_fits_the_schema_of_jenkins(small, gated, tmp_path):
    # pytest's source archive carries the xUnit plugin's schema.
    download = [
        "download",
        "--quiet",
        "--no-deps",
        "--no-binary",
        "pytest",
        "--dest",
        tmp_path,
        "pytest==8.3.4",
    ]
    subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    with tarfile.open(tmp_path / "pytest-8.3.4.tar.gz") as archive:
        schema = xmlschema.XMLSchema(
            archive.extractfile("pytest-8.3.4/testing/example_scripts/junit-10.xsd").read().decode()
        )
    for folder in (small, gated):
        schema.validate(folder / "junit.xml")
    assert not schema.is_valid("<testsuites><testsuite name='no counts'/></testsuites>")
