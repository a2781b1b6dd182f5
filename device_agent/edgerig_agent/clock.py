"""A device's estimate of when the gateway's frames start, on its own clock."""

from edgerig_protocol.messages import Grant, Welcome

DRIFT = 1e-4  # two crystals of ±50 ppm


class FrameClock:
    def __init__(self, now_us: int, welcome: Welcome) -> None:
        self.frame_us = welcome.frame_us
        self.slots_us = welcome.slots_us
        # A welcome travels one way, so nothing bounds its delay until a round trip does.
        self.origin_us = now_us - welcome.at_us - welcome.frame * self.frame_us  # of frame 0
        self._error_us: int | None = None
        self._measured_us = now_us

    def start_us(self, frame: int) -> int:
        return self.origin_us + frame * self.frame_us

    def error_us(self, now_us: int) -> int | None:
        """How far off the estimate can be."""
        if self._error_us is None:
            return None
        return self._error_us + int((now_us - self._measured_us) * DRIFT)

    def observe(self, reported_us: int, now_us: int, grant: Grant) -> None:
        """Use a report and its grant as NTP would, if they narrow or refute the estimate."""
        latest_us, earliest_us = now_us - grant.tx_us, reported_us - grant.rx_us
        error_us = (latest_us - earliest_us + 1) // 2
        known_us = self.error_us(now_us)
        refuted = not earliest_us <= self.start_us(grant.frame) <= latest_us
        if error_us >= 0 and (known_us is None or error_us <= known_us or refuted):
            self.origin_us = (earliest_us + latest_us) // 2 - grant.frame * self.frame_us
            self._error_us, self._measured_us = error_us, now_us
