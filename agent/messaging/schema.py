"""The JSON Schema of the messages, made from the types that produce them."""

from typing import Any

import msgspec

from ..records import FrameRecord, KnownObject, Task
from ..runtime.commands import Command

_HEALTH = {"type": "string", "description": "ok, or what is wrong"}
_OPTIONAL_HEALTH = _HEALTH | {"type": ["string", "null"]}


def message_schema() -> dict[str, Any]:
    (record, known, task, command), definitions = msgspec.json.schema_components(
        (FrameRecord, KnownObject, Task, Command)
    )

    def fields(**properties: Any) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": list(properties)}

    count, number = {"type": "integer", "minimum": 0}, {"type": "number"}
    status = fields(
        **{"time": number, "frames": count, "fps": number, "latency_ms": {"type": ["number", "null"]}},
        **{"objects": count, "queued_scenes": count, "task": {"anyOf": [task, {"type": "null"}]}},
        **{
            "camera": _HEALTH,
            "learner": _HEALTH,
            "store": _HEALTH,
            "head": _OPTIONAL_HEALTH,
            "recorder": _OPTIONAL_HEALTH,
        },
    )
    change = fields(change={"enum": ["created", "updated", "merged", "removed"]}, into={"type": ["integer", "null"]})
    events = {"recognitions": [record], "learned": [known, change], "status": [status], "task": [task]}
    messages = {topic: {"allOf": [*parts, fields(seq=count)]} for topic, parts in events.items()}
    reply = {"oneOf": [fields(ok={"const": True}), fields(ok={"const": False}, error={"type": "string"})]}
    messages |= {"command": command, "reply": reply}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Foveal's messages",
        "description": f"Validate a message against its own definition: {', '.join(messages)}, or FrameRecord.",
        "anyOf": [{"$ref": f"#/$defs/{name}"} for name in messages],
        "$defs": messages | definitions,
    }
