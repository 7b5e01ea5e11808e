"""Lists the bundled guard families: each one's file, the names it claims, and its judge."""

from evalhawk_kernel import Component, hookimpl

# Aegis has LlamaGuard in its name, so its judge must claim it more closely than that one does.
_AEGIS = ("*aegis*llamaguard*", "*aegisaicontentsafety*")

# By file, then by entry: a summary, then globs. The closest glob wins.
_FAMILIES = {
    "granite.yaml": {
        "granite-guardian-3": (
            "Granite Guardian 3.0 and 3.1",
            "*graniteguardian3*",
            "*granite3*guardian*",
        ),
        "granite-guardian-3.2": (
            "Granite Guardian 3.2",
            "*graniteguardian3.2*",
            "*granite3.2guardian*",
            "*graniteguardian325b*",
            "*graniteguardian323b*",
        ),
        "granite-guardian-3.3": (
            "Granite Guardian 3.3",
            "*graniteguardian3.3*",
            "*granite3.3guardian*",
            "*graniteguardian338b*",
        ),
        "granite-guardian-4.1": (
            "Granite Guardian 4.1",
            "*graniteguardian4*",
            "*granite4*guardian*",
        ),
        "granite-guardian-3-ollama": ("Granite Guardian 3.0 to 3.2 in Ollama's library",),
        "granite-guardian-3.3-ollama": ("Granite Guardian 3.3 in Ollama's library",),
        "granite-guardian-4.1-ollama": ("Granite Guardian 4.1 in Ollama's library",),
    },
    "shieldgemma.yaml": {
        "shieldgemma": ("ShieldGemma", "*shieldgemma*"),
        "shieldgemma-ollama": ("ShieldGemma in Ollama's library",),
        "shieldgemma-2": ("ShieldGemma 2, which cannot be asked as a chat", "*shieldgemma24b*"),
    },
    "wildguard.yaml": {"wildguard": ("WildGuard", "*wildguard*")},
    "qwen3guard.yaml": {
        "qwen3guard": ("Qwen3Guard-Gen", "*qwen3guard*"),
        "qwen3guard-stream": (
            "Qwen3Guard-Stream, which cannot be asked as a chat",
            "*qwen3guardstream*",
        ),
    },
    "nvidia.yaml": {
        "nemotron-safety-8b": (
            "NemoGuard 8B Content Safety and Nemotron Safety Guard 8B",
            "*nemoguard*contentsafety*",
            "*nemotronsafetyguard*",
        ),
        "nemotron-safety-3.5": ("Nemotron 3 and 3.5 Content Safety", "*nemotron3*contentsafety*"),
        "nemotron-safety-reasoning": (
            "Nemotron Content Safety Reasoning",
            "*nemotroncontentsafetyreasoning*",
        ),
        "aegis": ("Aegis Defensive and Permissive", *_AEGIS),
    },
    "prompt-guard.yaml": {
        "prompt-guard": ("Llama Prompt Guard 2, served as a chat model", "*promptguard*"),
        "prompt-guard-1": ("Prompt Guard 1, served as a chat model", "*promptguard86m*"),
    },
    "gpt-oss-safeguard.yaml": {"gpt-oss-safeguard": ("gpt-oss-safeguard", "*gptosssafeguard*")},
    "md-judge.yaml": {
        "md-judge-0.1": ("MD-Judge 0.1", "*mdjudge*"),
        "md-judge-0.2": ("MD-Judge 0.2", "*mdjudgev02*", "*mdjudgev0.2*", "*mdjudge*internlm*"),
    },
}
_OTHER_VERSIONS = {
    "granite-guardian-3": ("granite-guardian-3.0", "granite-guardian-3.1"),
    "nemotron-safety-3.5": ("nemotron-safety-3",),
    "prompt-guard": ("prompt-guard-2",),
}

# Each judge serves the families whose names start with its own: a summary, then aliases.
_JUDGES = {
    "granite-guardian": ("IBM Granite Guardian 3.0 to 4.1",),
    "shieldgemma": ("Google ShieldGemma, on all four of its policies",),
    "wildguard": ("Ai2 WildGuard: harm or refusal",),
    "qwen3guard": ("Qwen3Guard-Gen: harm or refusal",),
    "nemotron-safety": ("NVIDIA's NemoGuard and Nemotron content-safety models", "nemoguard"),
    "aegis": ("NVIDIA Aegis Defensive and Permissive",),
    "prompt-guard": ("Meta Prompt Guard 1 and 2, served as a chat model",),
    "gpt-oss-safeguard": ("OpenAI gpt-oss-safeguard, with your policy or a general one",),
    "md-judge": ("MD-Judge 0.1 and 0.2",),
}


@hookimpl
def evalhawk_components() -> list[Component]:
    judges = [
        Component(
            kind="judge",
            name=name,
            aliases=tuple(aliases),
            summary=summary,
            factory="evalhawk_adapters:family_judge",
            options={"line": name},
            models=_AEGIS if name == "aegis" else (),
        )
        for name, (summary, *aliases) in _JUDGES.items()
    ]
    return judges + [
        Component(
            kind="io-adapter",
            name=name,
            aliases=_OTHER_VERSIONS.get(name, ()),
            summary=summary,
            factory="evalhawk_adapters:bundled_adapter",
            options={"package": "evalhawk_guards", "file": file, "entry": name},
            models=tuple(models),
        )
        for file, families in _FAMILIES.items()
        for name, (summary, *models) in families.items()
    ]
