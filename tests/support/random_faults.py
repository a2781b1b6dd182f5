"""Faults for property tests, in a fleet that has dev-01 and fog-1."""

from hypothesis import strategies as st


def passing_faults(latest_s, longest_s):
    """Each is a scenario's table for a fault that ends."""
    return st.fixed_dictionaries(
        {
            "kind": st.sampled_from(["reboot", "slow", "lose", "delay", "repeat", "broker"]),
            "target": st.sampled_from(["*", "dev-01", "dev-*", "fog-1", "fog-*"]),
            "at_s": st.floats(0, latest_s),
            "for_s": st.floats(0.01, longest_s),
            "share": st.floats(0.1, 1),
            "delay_s": st.floats(0.01, 2),
        }
    )
