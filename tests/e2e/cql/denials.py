"""How a denial looks to the Python driver."""

from contextlib import contextmanager

import pytest
from cassandra import Unauthorized


@contextmanager
def denied(rule):
    with pytest.raises(
        Unauthorized, match=f'message="shapegate: denied by rule {rule}: '
    ) as raised:
        yield raised
