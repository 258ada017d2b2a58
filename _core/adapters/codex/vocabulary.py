"""The record types of every generation, by what is done with them."""

CALLS = frozenset(("function_call", "custom_tool_call", "local_shell_call", "tool_search_call"))
HOSTED_CALLS = frozenset(("web_search_call", "image_generation_call"))
RESULTS = frozenset(
    ("function_call_output", "custom_tool_call_output", "local_shell_call_output", "tool_search_output")
)
DELEGATION = frozenset(("SubAgentActivity", "CollabAgentToolCall", "sub_agent_activity", "collab_agent_spawn_end"))

NOTICES = {
    "warning": ("message",),
    "background_event": ("message",),
    "undo_completed": ("message",),
    "thread_goal_updated": ("goal",),
    "entered_review_mode": ("user_facing_hint", "target", "prompt"),
    "EnteredReviewMode": ("user_facing_hint", "target"),
}
"""Messages from the harness, and the keys that hold their text."""

IGNORED = frozenset(
    (
        "state", "world_state", "inter_agent_communication_metadata", "additional_tools", "ghost_snapshot",
        "compaction", "compaction_summary", "context_compaction", "compaction_trigger", "thread_settings_applied",
        "session_configured", "item_started", "turn_diff", "plan_update", "context_compacted", "agent_reasoning",
        "agent_reasoning_raw_content", "agent_reasoning_section_break", "exited_review_mode", "exec_command_begin",
        "patch_apply_begin", "mcp_tool_call_begin", "web_search_begin", "web_search_end", "image_generation_end",
        "view_image_tool_call", "dynamic_tool_call_request", "dynamic_tool_call_response", "guardian_assessment",
        "collab_agent_interaction_end", "collab_waiting_end", "collab_close_end", "collab_resume_end", "Reasoning",
        "Plan", "ContextCompaction", "WebSearch", "ImageView", "ImageGeneration", "DynamicToolCall", "HookPrompt",
        "ExitedReviewMode", "Sleep",
    )
)  # fmt: skip
"""State, built-in instructions, encrypted items, and the UI's copies of what response items hold."""
