from mmreg_compact import Compact

from mmreg.plugins import check_plugin


def test_it_keeps_the_contract():
    check_plugin(Compact(cost=0.7))
