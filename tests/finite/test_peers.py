"""Agreement with the other libraries for finite frames, where they are installed."""

import numpy as np
import pytest

from benchmarks.finite_peers import PEERS, random_masses
from randset.finite import MassFunction, combine_finite


def load(name):
    try:
        return PEERS[name]()
    except ModuleNotFoundError:
        pytest.skip(f"{name} is not installed")


def pairs():
    rng = np.random.default_rng(0)
    for _ in range(25):
        frame = [f"e{k}" for k in range(rng.integers(2, 7))]
        yield frame, *(random_masses(rng, frame, rng.integers(2, 12)) for _ in range(2))


def assert_same(ours, theirs):
    found = {frozenset(labels): mass for labels, mass in ours.to_dict().items()}
    for labels in found.keys() | theirs.keys():
        assert found.get(labels, 0) == pytest.approx(theirs.get(labels, 0), abs=1e-9), labels


@pytest.mark.parametrize("name", PEERS)
def test_rules_agree(name):
    peer = load(name)
    for frame, *sources in pairs():
        for rule, combine in peer.rules.items():
            ours = combine_finite([MassFunction(source, frame) for source in sources], rule)
            assert_same(ours, peer.read(combine(*(peer.build(frame, s) for s in sources))))


def test_questions_agree_with_pybelief():
    peer = load("pybelief")
    for frame, masses, assertions in pairs():
        ours, theirs = MassFunction(masses, frame), peer.build(frame, masses)
        assert ours.pignistic() == pytest.approx(theirs.pignistic())
        assert_same(ours.discount(0.3), peer.read(theirs.discount(0.3)))
        for labels in assertions:
            assert_same(ours.condition(labels), peer.read(theirs.condition(labels)))
            for question in ("belief", "plausibility", "commonality"):
                expected = getattr(theirs, question)(labels)
                assert getattr(ours, question)(labels) == pytest.approx(expected)


def test_distance_agrees_with_evidencelib():
    peer = load("evidencelib")
    for frame, a, b in pairs():
        expected = peer.build(frame, a).jousselme_distance(peer.build(frame, b))
        assert MassFunction(a).jousselme_distance(MassFunction(b)) == pytest.approx(expected)


def test_the_toolbox_agrees_with_evtools():
    peer = load("evtools-dst")
    from evtools import combinations, corrections, decision

    for frame, *sources in pairs():
        sources = [{frozenset(): 0.1} | {s: 0.9 * m for s, m in one.items()} for one in sources]
        a, b = (MassFunction(source, frame) for source in sources)
        first, second = (peer.build(frame, source) for source in sources)
        assert_same(combine_finite([a, b], "bold"), combinations.bold(first, second).sparse)
        for ours, theirs in (
            (a.to_belief, first.to_bel),
            (a.to_plausibility, first.to_pl),
            (a.to_commonality, first.to_q),
        ):
            assert list(ours(every_subset=True).values()) == pytest.approx(theirs().dense)
        subsets = a.to_belief(every_subset=True)
        for kind, theirs in ("conjunctive", first.to_w()), ("disjunctive", first.to_v()):
            weights = a.to_weights(kind)
            assert [weights.get(labels, 1) for labels in subsets] == pytest.approx(theirs.dense)
        for rule, undo in (
            ("conjunctive", combinations.decombine_crc),
            ("disjunctive", combinations.decombine_drc),
        ):
            theirs = undo(peer.rules[rule](first, second), second)
            assert_same(combine_finite([a, b], rule).decombine(b, rule), theirs.sparse)
        rates = dict(zip(frame, np.linspace(0.1, 0.8, len(frame)), strict=True))
        betas = {frozenset([label]): 1 - rate for label, rate in rates.items()}
        assert_same(a.discount(rates), corrections.contextual_discount(first, betas).sparse)
        given = frozenset(frame[1:])
        within = combinations.condition(first, given)
        ours = MassFunction(within.sparse, frame).decondition(given)
        assert_same(ours, combinations.decondition(within, given).sparse)
        assert list(a.plausibility_transform().values()) == pytest.approx(first.to_plp())
        utilities = np.random.default_rng(len(frame)).random((len(frame), len(frame)))
        actions = dict(zip(frame, utilities, strict=True))
        assert a.decide(actions) == decision.pignistic_decision(first, utilities)[1]


def test_the_toolbox_agrees_with_pyds():
    peer = load("py-dempster-shafer")
    for frame, masses, _ in pairs():
        ours, theirs = MassFunction(masses, frame), peer.build(frame, masses)
        assert ours.nonspecificity() == pytest.approx(theirs.hartley_measure())
        assert ours.entropy("pal") == pytest.approx(theirs.local_conflict())
        levels = ours.pignistic()
        assert_same(MassFunction.from_likelihoods(levels), theirs.gbt(levels))
        assert_same(
            MassFunction.from_likelihoods(levels, rule="conjunctive"), theirs.gbt(levels, False)
        )
        levels = {label: level / max(levels.values()) for label, level in levels.items()}
        assert_same(MassFunction.from_possibility(levels), theirs.from_possibility(levels))
        assert_same(
            ours.map(lambda label: int(label[1]) % 2),
            theirs.map(lambda s: {int(h[1]) % 2 for h in s}),
        )


def test_entropies_agree_with_evidencelib():
    peer = load("evidencelib")
    for frame, masses, _ in pairs():
        ours, theirs = MassFunction(masses, frame), peer.build(frame, masses)
        assert ours.entropy("deng") == pytest.approx(theirs.deng_entropy())
        assert ours.entropy("strife") == pytest.approx(theirs.strife())
