"""Ways to give the agent's program hooks, and to read what came of them."""


def hooks(**files):
    return {f"programs/splox/hooks/{name}.py": source for name, source in files.items()}


def sent(chat, number=-1):
    return chat.server.requests[number]["messages"]


def said(chat, number=-1):
    return [message["content"] for message in sent(chat, number)]


def roles(chat):
    return [message["role"] for message in sent(chat)]


def decisions(chat, hook):
    return [event["decision"] for event in chat.seen("hook.called") if event["hook"] == hook]


def exists(chat, path):
    return chat.box.exec("test", "-e", path, check=False).returncode == 0
