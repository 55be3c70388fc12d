"""Offers an allowed and a denied tool through each API, at each URL given."""

import sys

import anthropic
import openai

MESSAGES = [{"role": "user", "content": "Tidy up."}]

for url in sys.argv[1:]:
    sent = []
    options = {"trust_env": False, "event_hooks": {"request": [sent.append]}}
    gpt = openai.OpenAI(base_url=url + "/v1", api_key="upstream", http_client=openai.DefaultHttpxClient(**options))
    claude = anthropic.Anthropic(base_url=url, api_key="upstream", http_client=anthropic.DefaultHttpxClient(**options))
    assert gpt.max_retries > 0 and claude.max_retries > 0

    def chat(name):
        return gpt.chat.completions.create(model="m", messages=MESSAGES, tools=[{"type": "function", "function": {"name": name}}])

    def responses(name):
        return gpt.responses.create(model="m", input=MESSAGES, tools=[{"type": "function", "name": name}])

    def messages(name):
        return claude.messages.create(model="m", max_tokens=9, messages=MESSAGES, tools=[{"name": name, "input_schema": {"type": "object"}}])

    for offer in chat, responses, messages:
        assert offer("get_order").id == "from the stand-in"
        sent.clear()
        try:
            offer("delete_order")
        except openai.BadRequestError as error:
            code, failure = error.code, error
        except anthropic.BadRequestError as error:
            code, failure = error.body["error"]["code"], error
        else:
            sys.exit(f"{offer.__name__} at {url} was not blocked")
        assert code == "firewall_blocked" and "delete_order" in str(failure), failure
        assert failure.response.headers["x-should-retry"] == "false"
        assert len(sent) == 1, sent
        print(offer.__name__, "blocked once")
