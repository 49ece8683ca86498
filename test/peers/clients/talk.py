"""OpenAI's Python client holds one streamed conversation with a tool, by each of its two APIs."""

import json

import openai

client = openai.OpenAI()
ASKED = {"role": "user", "content": "What is the weather in Oslo?"}
PARAMETERS = {"type": "object", "properties": {"city": {"type": "string"}}}
WEATHER = {"name": "weather", "parameters": PARAMETERS, "strict": True}


def weather(arguments: str) -> str:
    return f"sunny in {json.loads(arguments)['city']}"


def by_chat() -> str:
    messages, tools = [ASKED], [{"type": "function", "function": WEATHER}]
    while True:
        with client.chat.completions.stream(model="gpt-4o", messages=messages, tools=tools) as stream:
            message = stream.get_final_completion().choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": weather(call.function.arguments)})


def by_responses() -> str:
    items, tools = [ASKED], [{"type": "function", **WEATHER}]
    while True:
        with client.responses.stream(model="gpt-4o", input=items, tools=tools) as stream:
            response = stream.get_final_response()
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return response.output_text
        items += response.output
        for call in calls:
            items.append({"type": "function_call_output", "call_id": call.call_id, "output": weather(call.arguments)})


print(json.dumps([by_chat(), by_responses()]))
