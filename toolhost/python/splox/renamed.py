"""Names that version 0.1.0 had, so that a harness which still uses one is told what to write."""

TOOLS = {
    "compute_share_port": "compute_preview",
    "email_list": "email_inbox",
    "harness_list_mcp_servers": "harness_mcp_servers",
    "harness_run_evals": "harness_eval",
    "harness_trace_hooks": "harness_hook_trace",
    "media_transcribe": "media_transcribe_audio",
    "sms_wait_for_code": "sms_code",
}

# For each tool, maps an argument's old name to its new one.
ARGUMENTS = {
    "compute_edit": {"old": "old_string", "new": "new_string"},
    "compute_read_file": {"offset": "start_line", "limit": "num_lines"},
    "media_describe_video": {"path_or_url": "url", "question": "prompt"},
    "media_generate_3d": {"texture": "geometry_only"},
    "media_read_document": {"path_or_url": "url"},
    "media_read_pdf": {"path_or_url": "url"},
    "media_transcribe_audio": {"path_or_url": "url"},
}

# Tools whose third positional argument has changed its meaning, so that an old value would be
# silently misread.
THIRD_ARGUMENTS = {
    "compute_read_file": "Name the third argument of compute_read_file: num_lines= or max_kb=.",
}

OF_T = {
    "Rewrite": 't.Rewrite is gone. Return the edited call: {**call, "args": args}.',
    "Model": 't.Model is gone. Return the name, or {"model": name, "provider": slug}.',
    "Context": 't.Context is gone. Return {"system": text}, or {**t.request, "messages": list}.',
    "Stop": "t.Stop is gone. Return t.Done(reason) from done(t, reply).",
    "CONTINUE": "t.CONTINUE is gone. Return None from done(t, reply).",
    "run": "t.run is now t.run_id.",
    "iteration": "t.iteration is now t.turn.",
}

MEMORY_KEYS = {
    "max_tokens": "context_tokens",
    "keep_tokens": "trim_target_percent",
    "max_images": "max_last_images",
    "summary_prompt": "summarize_prompt",
}

CALL_AS_TEXT = (
    "A call of an agent now returns an AgentRun. For its answer, write "
    "agent(message, wait=True).output()."
)

FIND_AGENT = (
    'find_agent is gone. Write program("NAME").VARIABLE, or program()["AGENT NAME"]. '
    + CALL_AS_TEXT
)

CHECK = "check(t) is gone. Write done(t, reply)."
