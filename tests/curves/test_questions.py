"""Questions, interpolation, bands and tests, by second routes and on odd data."""

import numpy as np
import pytest
from scipy import optimize, stats

import randset as rs
from tests.curves.cases import MODEL, gehan, right_censored, sample, tiny, visited
from tests.support import Z

POSITIVE = rs.models.Nonparametric(support=(0, None))
DATA = {
    "right": right_censored(150, np.random.default_rng(0)),
    "visits": visited(60, np.random.default_rng(0)),
    "left": tiny(1, "el"),
    "mixed": tiny(2, "eirl"),
    "binned": rs.binned([0, 1, 2, 3], [4, 0, 6]),
    "negative": rs.exact([-3, -1, -1, 0, 2.5]),
    "one": rs.exact([2.0]),
    "no events": rs.survival([1, 2, 2], [0, 0, 0]),
    "nothing": rs.Intervals([-np.inf], [np.inf]),
}


@pytest.fixture(params=DATA, scope="module")
def outer(request):
    return sample(DATA[request.param], 400)


@pytest.fixture(params=[False, True], ids=["outer", "interpolated"])
def curves(request, outer):
    return outer.interpolate() if request.param else outer


def test_a_quantile_and_the_distribution_function_tell_one_story(curves):
    for t in (0, 0.55, 1, 2, 3):
        by_height = curves.cdf(t).masses("F >= 0.4")
        assert curves.quantile(0.4).masses(f"q <= {t}") == by_height
        assert curves.quantile([0.7, 0.4]).masses(f"q1 <= {t}") == by_height


def test_a_restricted_mean_is_the_area_under_the_curve(curves):
    step = 1e-3
    area = step * curves.bounds(np.arange(-1 + step / 2, 3.5, step)).sum(axis=1) - 1
    assert np.allclose(curves.mean(3.5, start=-1).bounds("mean"), area, atol=step)
    several = curves.mean([3.5, 1], start=-1)
    assert np.allclose(several.bounds("mean0"), area, atol=step)
    assert np.allclose(
        several.bounds("mean0 - mean1") + 1, curves.mean(3.5, start=1).bounds("mean")
    )


def test_an_answer_does_not_depend_on_what_else_is_asked(curves):
    times = [2, -5, 0.31, np.inf, 1, 1, 0.3, 9]
    ends, sets = curves.bounds(times), curves.survival(times)
    for k, t in enumerate(times):
        assert np.allclose(curves.survival(t).bounds("S"), ends[:, k], atol=1e-12)
        assert np.allclose(sets.bounds(f"S{k}"), ends[:, k], atol=1e-12)
    assert sets.masses("S6 >= S2 and S4 <= S5").belief == 1


def test_an_interpolated_curve_falls_and_stays_in_its_band(outer):
    times = np.union1d(np.linspace(-4, 7, 111), outer.bands.observations.times)
    band, curve = outer.bounds(times), outer.interpolate().bounds(times)
    assert (band[..., :1] <= curve).all() and (curve <= band[..., 1:]).all()
    assert np.diff(curve, axis=1).max() < 1e-12


def test_the_interpolated_hazard_is_the_smoothest_in_the_band():
    curves = sample(DATA["visits"], 4)
    times = curves.bands.observations.times
    times = times[times <= curves.interpolate().bands.interpolated_span[1]]
    path = -np.log(curves.interpolate().bounds(times)[..., 0])
    slopes = np.diff(np.eye(len(times)), axis=0) / np.sqrt(np.diff(times))[:, None]
    for found, (high, low) in zip(
        path, -np.log(curves.bounds(times)).transpose(0, 2, 1), strict=True
    ):
        target = -slopes[:, [0, -1]] @ found[[0, -1]]
        best = optimize.lsq_linear(slopes[:, 1:-1], target, (low[1:-1], high[1:-1]), "bvls").x
        assert np.allclose(found[1:-1], best, atol=1e-8)


def test_bands_are_nested_and_finite(outer):
    pointwise, whole = outer.band(0.9), outer.band(0.9, simultaneous=True)
    for band in (pointwise, whole):
        columns = band[["outer_low", "low", "median", "high", "outer_high"]].to_numpy()
        assert np.diff(columns).min() > -1e-12 and np.isfinite(band.to_numpy()).all()
    ends = outer.bounds(whole.time)
    is_inside = (ends[..., 0] >= whole.outer_low.to_numpy() - 1e-9).all(axis=1)
    is_inside &= (ends[..., 1] <= whole.outer_high.to_numpy() + 1e-9).all(axis=1)
    assert is_inside.mean() == pytest.approx(0.9, abs=0.01) or np.ptp(ends, axis=0).max() == 0
    row = pointwise.iloc[len(pointwise) // 2]
    known = outer.cdf(row.time).outer_interval("F", 0.9)
    assert (1 - row.outer_high, 1 - row.outer_low) == pytest.approx(tuple(known))
    assert outer.compare(outer) > 0.5


def test_curves_and_their_answers_survive_a_file(curves, tmp_path):
    curves.save(tmp_path / "curves")
    loaded, times = rs.load(tmp_path / "curves"), np.linspace(-1, 5, 25)
    assert repr(loaded) == repr(curves)
    assert np.array_equal(loaded.bounds(times), curves.bounds(times))
    for sets in (loaded.together(survival=1, quantile=[0.3, 0.6]), loaded.predict(1)):
        sets.save(tmp_path / "sets")
        text = f"{sets.names[-1]} > 1"
        assert rs.load(tmp_path / "sets").masses(text) == sets.masses(text)
        assert sets.discount(0.5).masses(text).disbelief == pytest.approx(
            sets.masses(text).disbelief / 2
        )
        if (found := sets.masses(text).plausibility) > 0.3:
            assert sets.condition(text).conflict == pytest.approx(1 - found)


def test_units_do_not_matter():
    data = DATA["right"]
    scaled = rs.Intervals(data.lower * 1e-9, data.upper * 1e-9)
    ours, theirs = (sample(each, 300).interpolate() for each in (data, scaled))
    assert np.allclose(ours.quantile(0.3).bounds("q"), theirs.quantile(0.3).bounds("q") * 1e9)
    assert np.allclose(ours.mean(2).bounds("mean"), theirs.mean(2e-9).bounds("mean") * 1e9)


def test_what_the_data_do_not_say_is_left_open():
    lost = sample(DATA["no events"])
    assert lost.survival(2.5).masses("S > 0.5").dont_know == 1
    assert lost.interpolate().survival(2.5).outer_interval("S") == (0, 1)
    assert lost.band(times=[1]).low[0] < 0.6
    assert lost.quantile(0.5).outer_interval("q") == (-np.inf, np.inf)
    assert sample(DATA["one"], model=POSITIVE).quantile(0.5).outer_interval("q") == (0, np.inf)
    assert sample(DATA["one"]).mean().expectation("mean") == (-np.inf, np.inf)
    assert sample(DATA["negative"]).mean(1).expectation("mean").lower == -np.inf
    beyond = gehan(2000)["6-MP"].band(times=[100]).iloc[0]
    assert beyond.low == 0 and beyond.high > 0.6


def test_a_support_bounds_the_mean():
    curves = sample(rs.exact([0, 0.2, 0.9, 1]), model=rs.models.Nonparametric((0, 1)))
    mean = curves.mean().expectation("mean")
    assert np.all(np.abs(np.subtract(mean, (2.1 / 5, 3.1 / 5))) < Z * np.array(mean.se))
    assert curves.bounds([-0.1, 1]).mean(axis=0).tolist() == [[1, 1], [0, 0]]


def test_a_new_value_is_as_likely_in_each_gap():
    found = MODEL.predict(sample(rs.exact([1, 2, 3, 4]), 10_000), rng=1).masses("y > 2.5")
    assert np.allclose([found.belief, found.dont_know], [0.4, 0.2], atol=Z * found.se)


def test_a_rare_draw_beyond_the_pilot_is_found():
    curves = sample(rs.exact(np.arange(3000.0)), 300)
    levels = np.full((1, 300), 0.1)
    levels[0, -1] = 0.9
    high = rs.curves.functionals.quantile_bounds(curves.bands, levels)[1]
    assert high[0, -1] == curves.quantile(0.9).bounds("q")[-1, 1]


def test_treatment_prolongs_remission():
    treated, control = gehan().values()
    medians = rs.joint(treated.quantile(0.5).rename(q="a"), control.quantile(0.5).rename(q="b"))
    assert medians.masses("a > b").belief > 0.95
    assert treated.compare(control) < 0.01
    assert treated.plausibility(stats.expon(scale=40)) > 0.5
    assert treated.plausibility(stats.expon(scale=8.7).cdf) < 0.01


def test_the_tests_hold_their_level_and_see_crossing_curves():
    rng = np.random.default_rng(0)

    def group(law):
        life, lost = law.rvs(60, random_state=rng), rng.uniform(0, 4, 60)
        return sample(rs.survival(np.minimum(life, lost), life <= lost), 200, rng)

    law, crossing, trials = stats.expon(), stats.weibull_min(3), 60
    ours = [group(law) for _ in range(trials)]
    most = stats.binom.isf(1e-7, trials, 0.1)
    assert sum(curves.compare(group(law)) < 0.1 for curves in ours) <= most
    assert sum(curves.plausibility(law) < 0.1 for curves in ours) <= most
    assert sum(curves.compare(group(crossing)) < 0.1 for curves in ours) > 40


def test_other_times_of_visit_are_no_difference_between_groups():
    law, groups = stats.weibull_min(3), []
    for edges in ([0, 0.5, 1, 1.5, np.inf], [0, 0.75, 1.25, np.inf]):
        groups.append(sample(rs.binned(edges, np.round(1e5 * np.diff(law.cdf(edges))))))
    assert groups[0].compare(groups[1]) > 0.5
    band = groups[0].band(times=[0.75]).iloc[0]
    assert band.low < law.sf(0.75) < band.high


def test_tied_values_are_covered_on_both_sides():
    sets = sample(rs.exact([1, 1, 2, 2, 2, 3, 3])).interpolate().cdf(2)
    mean = sets.expectation("F")
    assert abs(mean.lower - 5.5 / 8) < Z * mean.se[0]


@pytest.mark.parametrize("options", [{}, {"visits": 2}, {"interpolate": True}])
def test_a_coverage_study(options):
    design = POSITIVE.study(
        stats.expon(), survival=0.5, mean=1, censoring=stats.uniform(0, 3), **options
    )
    assert design.truth == pytest.approx({"S": np.exp(-0.5), "mean": 1 - np.exp(-1)})
    study = rs.coverage_study(
        design, design.truth, 25, 0.01, "outer", 40, draws=400, rng=1, workers=1
    )
    assert (study.coverage * 40 >= stats.binom.ppf(1e-7, 40, 0.95)).all()
    assert study.length.max() < 0.8 and not study.failed.any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: rs.models.Nonparametric(0), "support must be"),
        (lambda c: rs.models.Nonparametric((1, 1)), "below its high end"),
        (lambda c: sample(rs.exact([1, -1]), model=POSITIVE), "outside the support.* row 1"),
        (lambda c: sample([1.0, 2.0]), "how precisely"),
        (lambda c: sample(rs.binned([0, 1], [1e13])), "the limit is"),
        (lambda c: sample(DATA["right"], method="rejection"), "hopeless"),
        (lambda c: c.survival(np.nan), "t is NaN"),
        (lambda c: c.survival([]), "t must be"),
        (lambda c: c.survival(np.arange(1000)), "too many"),
        (lambda c: c.quantile([0.5, 50]), "q is not strictly.* row 1"),
        (lambda c: c.mean(-1), "not above the start"),
        (lambda c: c.together(), "no question"),
        (lambda c: c.band(95), "level must be"),
        (lambda c: c.plausibility(0.5), "law must be"),
        (lambda c: c.plausibility(stats.expon().sf), "falls"),
        (lambda c: c.compare(c.survival(1)), "other must be"),
        (lambda c: rs.coverage_study(MODEL, {}, 5, None), r"study\(law"),
        (lambda c: rs.plots.survival_curves(c.survival(1)), "curves must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(sample(DATA["binned"], 100))
