"""Events as lines for people. Thirty frame records a second would be unreadable, so only changes are told."""

from typing import Any

from .wording import counted

_IN_VIEW_S = 1.0  # the frames of several cameras take turns
_HEALTHY = ("ok", "off", None)
_DEVICES = ("camera", "head", "learner", "store", "networks", "recorder")


class Narrator:
    def __init__(self) -> None:
        self._last_seen: dict[int, float] = {}  # by track

    def lines(self, topic: str, event: dict[str, Any]) -> list[str]:
        if topic == "learned":
            if event["into"]:
                return [f"merged {event['label']} into object {event['into']}"]
            counts = counted(event["parts"], "part"), counted(event["sightings"], "sighting")
            return [f"{event['change']} {event['label']}: {', '.join(counts)}"]
        if topic == "task":
            return [
                " ".join(filter(None, (event["mode"], event["label"])))
                + (f": {event['state']}" if event["state"] else "")
            ]
        if topic == "world":
            return [f"{event['label']} {event['event']} at {_where(event)}"]
        if topic == "status":
            return [describe_status(event)]
        recent = {track: time for track, time in self._last_seen.items() if event["time"] - time < _IN_VIEW_S}
        appeared = [found for found in event["objects"] if found["track"] not in recent]
        self._last_seen = recent | {found["track"]: event["time"] for found in event["objects"]}
        return [f"sees {found['label']} (score {found['score']:.2f}) at {_where(found)}" for found in appeared]


def describe_status(status: dict[str, Any]) -> str:
    return "; ".join([f"{status['fps']:.0f} frames/s, {counted(status['objects'], 'object')} known", *faults(status)])


def faults(status: dict[str, Any]) -> list[str]:
    return [f"{device} {status[device]}" for device in _DEVICES if status.get(device) not in _HEALTHY]


def _where(found: dict[str, Any]) -> str:
    if bearing := found["bearing"]:
        return f"pan {bearing['pan_deg']:.1f}, tilt {bearing['tilt_deg']:.1f}"
    return f"{found['center'][0]:.0f},{found['center'][1]:.0f}"
