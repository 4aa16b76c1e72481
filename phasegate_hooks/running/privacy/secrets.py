"""Secrets in a check's output: the values of some variables, and the credentials in a URL."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

HIDDEN = "***"
_SHORTEST = 4
_LONGEST_COUNT = 12
# By whole words, so that TOKENIZERS_PARALLELISM=false does not hide every "false".
_NAME = re.compile(
    r"SECRET|PASSW|PASSPHRASE|CREDENTIAL|(TOKEN|KEY)S?(_|$)|_PWD$"
    r"|(^|_)(AUTH|AUTHORIZATION|PASS|PAT|DSN|COOKIE|SIG|SIGNATURE)(_|$)"
)
# A number is a setting, as in MAX_NEW_TOKENS or EOS_TOKEN_ID, unless the name leaves no doubt.
_NAME_OF_A_PIN = re.compile(
    r"(?!(.*_)?(MAX|MIN|NUM|N|PER)_).*(SECRET|PASS(WORD|WD|PHRASE)?|PWD|TOKEN|KEY|PAT)(_?\d+)?"
)
_NUMBER = re.compile(r"[-+]?[\d_,.]+(e[-+]?\d+|[kmg])?", re.IGNORECASE)
_SWITCH = re.compile(r"true|false|none|null|auto|(en|dis)abled?", re.IGNORECASE)
_PAIR = re.compile(r"([\w-]{1,64})=([^\s&?;'\"]+)")
_ASSIGNMENT = re.compile(r"""(?m)^[ \t]*(?:export +)?(\w+) *= *("[^"]*"|'[^']*'|\S+)""")
_CREDENTIALS = [
    # A password may hold an @ or a /, but what starts like 8080/ is a port.
    re.compile(r"(://[^\s:/@\[]{0,256}:)(?!\d+/)([^\s@]{1,512}(?:@[^\s/@,]{1,512})*)(?=@)"),
    re.compile(r"(https?://)([^\s:/@]{1,512})(?=(?::(?:x-oauth-basic)?)?@)"),
    re.compile(r"(authorization\W{1,8}(?:basic|bearer|token) )([^\s'\"]+)", re.IGNORECASE),
    # The tokens of Hugging Face, GitHub, GitLab, OpenAI and its kin, Slack and AWS.
    re.compile(r"(\b(?:hf_|gh[opsu]_|github_pat_|glpat-|sk-|xox[abp]-|AKIA))([\w-]{16,})"),
]
# Of an option or a header. A key that rows are sorted or joined by is none, nor is --max-tokens.
SECRET_NAME = (
    r"(?!(?:[\w.-]*[_.-])?(?:sort|group|join|primary|label|text|id|target|metric|split)[_-]?key\b)"
    r"[\w.-]*(?:secret|passw(?:or)?d|passphrase|pwd|credentials?|token|auth|dsn|key)"
)
_VALUE = r"""(?:"[^"]*"|'[^']*'|[^\s&'"]+)"""
_NAMED = (
    rf"(?i)(^{SECRET_NAME}=)(?s:.+)",
    rf"(?i)((?<![\w.-])(?:{SECRET_NAME}=|-{SECRET_NAME}\s+)){_VALUE}",
    rf"""(?i)((?<![\w.-])(?:bearer +|{SECRET_NAME}["']?: *(?!//))){_VALUE}""",
)


def secrets_in(environ: Mapping[str, str]) -> list[str]:
    """The longest first, since one may hold another."""
    found = {secret for name, value in environ.items() for secret in _secrets(name, value.strip())}
    return sorted((s for s in found if len(s) >= _SHORTEST), key=lambda s: (-len(s), s))


def secrets_in_dotenv(folder: Path) -> list[str]:
    """A script may load `.env` by itself, so its values need not be in our environment."""
    file = folder / ".env"
    with suppress(OSError):
        # It may be a virtual environment, or a password manager's pipe.
        if file.is_file():
            lines = _ASSIGNMENT.findall(file.read_text("utf-8-sig", errors="replace"))
            return secrets_in({name: value.strip("\"'") for name, value in lines})
    return []


def without_credentials(text: str) -> str:
    """Those that their place gives away, wherever they came from and however short they are."""

    def parameter(pair: re.Match[str]) -> str:
        is_in_query = pair.string.endswith(("?", "&"), 0, pair.start())
        return f"{pair[1]}={HIDDEN}" if is_in_query and _is_secret(*pair.groups()) else pair[0]

    for pattern in reversed(_CREDENTIALS):
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return _PAIR.sub(parameter, text)


def without_named_secrets(command: str) -> str:
    for expression in _NAMED:
        command = re.sub(expression, rf"\1{HIDDEN}", command)
    return command


def _secrets(name: str, value: str) -> Iterator[str]:
    if _is_secret(name, value):
        yield value
    parts = [found[2] for pattern in _CREDENTIALS for found in pattern.finditer(value)]
    parts += [part for key, part in _PAIR.findall(value) if _is_secret(key, part)]
    yield from (*parts, *map(unquote, parts))


def _is_secret(name: str, value: str) -> bool:
    name = name.upper().replace("-", "_")
    if not _NAME.search(name) or _SWITCH.fullmatch(value):
        return False
    is_count = len(value) <= _LONGEST_COUNT and _NUMBER.fullmatch(value)
    return not is_count or bool(_NAME_OF_A_PIN.fullmatch(name))
