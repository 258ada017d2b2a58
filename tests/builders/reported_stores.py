"""Records of Qoder, the CodeBuddy engine, Grok Build and Kimi CLI, for tests to put together."""

import json
from datetime import UTC, datetime

START = 1772438700
CWD = "/home/dev/shop"


def iso(second):
    return datetime.fromtimestamp(START + second, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n", "utf-8")
    return path


def texts(events, kind):
    return [event.text for event in events if event.kind == kind]


class QoderRecords:
    @staticmethod
    def user(content, **fields):
        return {"type": "user", "message": {"role": "user", "content": content}, **fields}

    @classmethod
    def typed(cls, text, *sent, **fields):
        blocks = [{"type": "text", "text": part} for part in sent or [text]]
        return cls.user(blocks, origin={"kind": "human"}, humanInput={"text": text, "mode": "prompt"}, **fields)

    @staticmethod
    def reply(block, **message):
        block = {"type": "text", "text": block} if isinstance(block, str) else block
        return {"type": "assistant", "message": {"role": "assistant", "model": "auto", "content": [block], **message}}

    @classmethod
    def call(cls, id, tool, arguments):
        return cls.reply({"type": "tool_use", "id": id, "name": tool, "input": arguments})

    @classmethod
    def result(cls, id, text, failed=False):
        block = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed}
        return cls.user([block], toolUseResult={"kind": "completed"})

    @staticmethod
    def chain(id, records, start=0, **shared):
        """Each message gets the uuid <id>-<its index>, and the message before it as its parent."""
        parent = None
        for index, record in enumerate(records):
            if record["type"] in ("user", "assistant", "system", "attachment"):
                place = {"uuid": f"{id}-{index}", "parentUuid": parent, "timestamp": iso(start + index), "cwd": CWD}
                record, parent = {**place, **shared, **record}, place["uuid"]
            yield {"sessionId": id, **record}


class BuddyRecords:
    @staticmethod
    def user(*parts, **provider):
        content = [{"type": "input_text", "text": text} for text in parts]
        return {"type": "message", "role": "user", "content": content, "providerData": provider}

    @staticmethod
    def reply(text, status="completed", **provider):
        content = [{"type": "output_text", "text": text}]
        return {"type": "message", "role": "assistant", "status": status, "content": content, "providerData": provider}

    @staticmethod
    def call(id, tool, arguments, **provider):
        given = json.dumps(arguments)
        return {"type": "function_call", "callId": id, "name": tool, "arguments": given, "providerData": provider}

    @staticmethod
    def result(id, text, status="completed", **provider):
        output = {"type": "text", "text": text}
        return {
            "type": "function_call_result",
            "callId": id,
            "status": status,
            "output": output,
            "providerData": provider,
        }

    @staticmethod
    def billed(id, total, output, cached):
        usage = {
            "prompt_tokens": total,
            "completion_tokens": output,
            "prompt_tokens_details": {"cached_tokens": cached},
        }
        return {"messageId": id, "model": "glm-5", "rawUsage": usage}

    @staticmethod
    def chain(id, records, start=0):
        for index, record in enumerate(records):
            yield {
                "id": f"{id}-{index}",
                "timestamp": (START + start + index) * 1000,
                "sessionId": id,
                "cwd": CWD,
                **record,
            }

    @staticmethod
    def editor_message(role, content, second=0, **extra):
        message = json.dumps({"role": role, "content": content}, ensure_ascii=False)
        return {"role": role, "message": message, "extra": json.dumps(extra), "createdAt": iso(second)}


class GrokRecords:
    @staticmethod
    def user(text, index=None, signs=None, **meta):
        content = {"type": "text", "text": text, **({"_meta": signs} if signs else {})}
        meta = meta if index is None else {"modelId": "grok-4.5", "promptIndex": index, **meta}
        return {"sessionUpdate": "user_message_chunk", "content": content, "_meta": meta}

    @staticmethod
    def reply(text, kind="agent_message_chunk"):
        return {"sessionUpdate": kind, "content": {"type": "text", "text": text}}

    @staticmethod
    def call(id, tool, arguments):
        return {"sessionUpdate": "tool_call", "toolCallId": id, "title": tool, "rawInput": arguments}

    @staticmethod
    def result(id, text, status="completed"):
        content = [{"type": "content", "content": {"type": "text", "text": text}}]
        return {"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "content": content}

    @staticmethod
    def end(reason="end_turn", **fields):
        return {"sessionUpdate": "turn_completed", "stop_reason": reason, **fields}

    @staticmethod
    def chain(id, updates, start=0, origin=None):
        for second, update in enumerate(updates, start):
            meta = {"agentTimestampMs": (START + second) * 1000, "eventId": f"{origin or id}-{second}"}
            method = (
                "session/update"
                if "chunk" in update["sessionUpdate"] or "toolCallId" in update
                else "_x.ai/session/update"
            )
            yield {
                "timestamp": START + second,
                "method": method,
                "params": {"sessionId": id, "update": update, "_meta": meta},
            }


class KimiRecords:
    @staticmethod
    def message(kind, **payload):
        return {"type": kind, "payload": payload}

    @classmethod
    def begin(cls, text):
        return [cls.message("TurnBegin", user_input=text), cls.message("StepBegin", n=1)]

    @classmethod
    def status(cls, fresh=10, output=2, read=0):
        usage = {"input_other": fresh, "output": output, "input_cache_read": read, "input_cache_creation": 0}
        return cls.message("StatusUpdate", token_usage=usage)

    @classmethod
    def finish(cls, text, *counts):
        return [cls.message("ContentPart", type="text", text=text), cls.status(*counts), cls.message("TurnEnd")]

    @classmethod
    def call(cls, id, tool, arguments):
        given = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return cls.message("ToolCall", type="function", id=id, function={"name": tool, "arguments": given})

    @classmethod
    def result(cls, id, message, output="", failed=False):
        value = {"is_error": failed, "output": output, "message": message, "display": []}
        return cls.message("ToolResult", tool_call_id=id, return_value=value)

    @staticmethod
    def chain(messages, start=0, step=2):
        yield {"type": "metadata", "protocol_version": "1.10"}
        for index, message in enumerate(messages):
            yield {"timestamp": START + start + index * step + 0.25, "message": message}
