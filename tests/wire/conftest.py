"""Fixtures of the wire tests, described in tests/README.md."""

import contextlib
import itertools
import json

import pytest

from support.client import Rosgate


@pytest.fixture
def start_rosgate(tmp_path):
    numbers = itertools.count()
    with contextlib.ExitStack() as clients:

        def start(*flags, config=None, **options):
            if config is not None:
                path = tmp_path / f"config{next(numbers)}.yaml"
                path.write_text(config if isinstance(config, str) else json.dumps(config))
                flags = (*flags, "--config", path)
            return clients.enter_context(Rosgate(*flags, **options))

        yield start
