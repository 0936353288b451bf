import math
from fractions import Fraction

import numpy as np
import pytest

from mmreg import InputError
from mmreg.plugins import require_positive, require_prior


@pytest.mark.parametrize("require", [require_positive, require_prior])
@pytest.mark.parametrize(
    "value",
    [10**400, -(10**400), Fraction(10**400), math.inf, math.nan, 0, True, "1", None],
    ids=lambda v: repr(v)[:12],
)
def test_what_is_no_positive_float_is_refused_by_name(require, value):
    with pytest.raises(InputError, match=r"^cost must be a number"):
        require("cost", value)


@pytest.mark.parametrize("value", [1, 1e-300, 10**300, np.float32(0.5), Fraction(1, 3)], ids=lambda v: repr(v)[:12])
def test_any_positive_number_that_a_float_holds_is_taken(value):
    require_positive("cost", value)
