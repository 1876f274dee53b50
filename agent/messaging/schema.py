"""The JSON Schema of the messages, made from the types that produce them."""

from typing import Any

import msgspec

from ..records import TOPICS
from ..runtime.commands import Command


def message_schema() -> dict[str, Any]:
    (*bodies, command), definitions = msgspec.json.schema_components((*TOPICS.values(), Command))

    def fields(**properties: Any) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": list(properties)}

    count, events = {"type": "integer", "minimum": 0}, dict(zip(TOPICS, bodies, strict=True))
    messages = {topic: {"allOf": [body, fields(seq=count)]} for topic, body in events.items()}
    reply = {"oneOf": [fields(ok={"const": True}), fields(ok={"const": False}, error={"type": "string"})]}
    messages |= {"command": command, "reply": reply}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Foveal's messages",
        "description": f"Validate a message against its own definition: {', '.join(messages)}, or FrameRecord.",
        "anyOf": [{"$ref": f"#/$defs/{name}"} for name in messages],
        "$defs": messages | definitions,
    }
