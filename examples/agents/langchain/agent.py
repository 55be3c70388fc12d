"""A LangChain agent with a guarded tool. See ../README.md."""

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langsmith import tracing_context

import toolgate

gate = toolgate.Client(on_wait=lambda hold: print("held: toolgate approvals approve", hold.decision.approval_id))


@tool
@gate.guard("payment.refund", on_stop=str)
def refund(amount_cents: int, reason: str) -> str:
    """Refund the customer's last order."""
    return f"Refunded {amount_cents} cents: {reason}"


# A script stands in for the model. For a real one, pass its name to create_agent.
class ScriptedModel(FakeMessagesListChatModel):
    def bind_tools(self, tools, **options):
        return self


calls = [
    {"amount_cents": 1500, "reason": "late delivery"},  # allowed
    {"amount_cents": 900000, "reason": "unhappy"},  # denied
    {"amount_cents": 2000, "reason": "charged twice to 4111 1111 1111 1111"},  # sanitized
    {"amount_cents": 25000, "reason": "damaged"},  # held
]
turns = [AIMessage("", tool_calls=[{"name": "refund", "args": call, "id": str(i)}]) for i, call in enumerate(calls)]
agent = create_agent(ScriptedModel(responses=[*turns, AIMessage("Done.")]), [refund])

with tracing_context(enabled=False):
    messages = agent.invoke({"messages": ["Settle the open refunds."]})["messages"]

for message in messages:
    if message.type == "tool":
        print("the model read:", message.content)
print(messages[-1].content)
