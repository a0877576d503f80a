"""Every update and rewrite, by simulation-based calibration."""

from tests.facts import ran

FALSE_ALARMS = 1e-4  # for each case; the draws differ between processors, so no seed is safe everywhere


def test_the_update_runs_and_is_calibrated(case, long_simulations):
    found = case.calibrate(long_simulations or case.quick)
    share = case.least_share(found)
    print(f"\n{len(found.ranks)} ranked, {len(found.names)} nodes, p = {found.p_value:.2g}, ran in {share:.0%}")
    assert share > 0.25, ran(found.reports[0].moves, found.reports[0].plan)
    assert len(found.ranks) > 0.98 * found.simulations
    assert found.p_value > FALSE_ALARMS, found


def test_hmc_alone_agrees_with_the_sweep(hmc_case):
    distance = hmc_case.distance_of_hmc()
    print(f"\n{distance:.1f} standard errors")
    assert distance < 5.5
