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
