import pytest

from phasegate_hooks.running.privacy.secrets import secrets_in, without_credentials


@pytest.mark.parametrize(
    ("variable", "secrets"),
    [
        ("MAX_NEW_TOKENS=4096", []),
        ("MAX_TOKEN=128k", []),
        ("EOS_TOKEN_ID=50256", []),
        ("PASSWORD_MIN_LENGTH=1024", []),
        ("USE_AUTH_TOKEN=True", []),
        ("PWD=/home/me", []),
        ("TRAIN_ARGS=--max-tokens=4096 --lr=1e-4", []),
        ("INDEX=https://example.com:8443/@scope/a", []),
        ("DB_PASSWORD=4096", ["4096"]),
        ("API_KEY_2=12345678", ["12345678"]),
        ("API_KEYS=1234567890123456", ["1234567890123456"]),
        ("HF_TOKEN=hf_abc\n", ["hf_abc"]),
        ("MYSQL_PWD=hunter2", ["hunter2"]),
        ("DATABASE_URL=postgresql://me:p%40ss@db/x", ["p%40ss", "p@ss"]),
        ("INDEX=https://ghp_abc@example.com/a", ["ghp_abc"]),
        ("STORAGE=AccountName=me;AccountKey=a1/b2==;Port=1", ["a1/b2=="]),
        ("BLOB=https://example.com/a?v=2024&sig=abcd", ["abcd"]),
        ("GIT_CONFIG_VALUE_0=AUTHORIZATION: basic bWU6cHc=", ["bWU6cHc="]),
    ],
)
def test_which_variables_hold_one(variable, secrets):
    assert secrets_in(dict([variable.split("=", 1)])) == secrets


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("from https://me:pw@host/a, 4 rows", "from https://me:***@host/a, 4 rows"),
        ("redis://:p@ss@host:1/0", "redis://:***@host:1/0"),
        ("s3://id:a/b+c@bucket/x", "s3://id:***@bucket/x"),
        ("https://ghp_abc:@host", "https://***:@host"),
        ("https://host/a?access_token=abc&n=1", "https://host/a?access_token=***&n=1"),
        ("{'Authorization': 'Bearer abc'}", "{'Authorization': 'Bearer ***'}"),
        ("ssh://git@host:22/a https://host:80/@b key=id me@host", None),
        ("https://host/a?max_tokens=4096", None),
    ],
)
def test_credentials_that_their_place_gives_away(text, shown):
    assert without_credentials(text) == (shown or text)


def test_what_a_transition_records(repo):
    repo.flow(["010"])
    repo.check("010", 'echo "4096 rows from $SOURCE"')
    repo.commit()
    repo.cli("advance", env={"MAX_NEW_TOKENS": "4096", "SOURCE": "https://me:pw@host"}).ok()
    (result,) = repo.state["history"][0]["evidenceSnapshot"]
    assert result["stdout"] == "4096 rows from https://me:***@host\n"
