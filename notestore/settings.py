"""What the operator can set. Each field is also the variable `NOTESTORE_<FIELD>`."""

import os
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from notestore.model import NOT_BOOLEAN

LOOPBACK = ("localhost", "127.0.0.1", "::1")
MIB = 1024 * 1024
DAY = 86_400_000
"""In milliseconds, like all times."""


Days = Annotated[int, Field(ge=1, le=365_000), NOT_BOOLEAN]


def _networks(listed: str) -> str:
    if listed not in ("", "*"):
        for each in listed.split(","):
            ip_network(each.strip())
    return listed


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("give a whole address, such as https://notes.example.com")
    return url


def _issuer(url: str) -> str:
    if not _web_address(url).startswith("https:") and urlsplit(url).hostname not in LOOPBACK:
        raise ValueError("give an https address")
    if "/.well-known/" in url:
        raise ValueError("give the issuer's address, without /.well-known/…")
    return url


def _web_addresses(listed: str) -> str:
    for each in filter(str.strip, listed.split(",")):
        _web_address(each.strip())
    return listed


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _with_environment(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Not by pydantic-settings, whose imports take a sixth of a command's time."""
        found = {name: os.environ.get(f"NOTESTORE_{name.upper()}") for name in cls.model_fields}
        return {name: value for name, value in found.items() if value} | given

    data: Path = Field(default_factory=lambda: user_data_path("notestore"))

    database_url: SecretStr | None = None
    objects_url: str | None = None
    cache_bytes: PositiveInt = 10 * 1024 * MIB
    lock_seconds: PositiveFloat = 10

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8470
    workers: PositiveInt = 1
    operator_key: Annotated[SecretStr, Field(min_length=16)] | None = None
    trusted_proxies: Annotated[str, AfterValidator(_networks)] = ""
    allowed_hosts: str = ""
    cors_origins: str = ""
    webhook_urls: Annotated[str, AfterValidator(_web_addresses)] = ""
    public_url: Annotated[str, AfterValidator(_web_address)] | None = None
    requests_per_minute: PositiveInt | None = None
    busy_seconds: PositiveFloat = 30
    fetch_seconds: PositiveFloat = 60
    open_workspaces: PositiveInt | None = None
    embedding_model: str | None = None

    oidc_issuer: Annotated[str, AfterValidator(_issuer)] | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None

    retention_days: Days | None = None
    free_storage_cap_bytes: PositiveInt | None = None
    pro_storage_cap_bytes: PositiveInt | None = None

    max_note_bytes: PositiveInt = 4 * MIB
    max_attachment_bytes: PositiveInt = 100 * MIB
    max_body_bytes: PositiveInt = 32 * MIB
    max_push_bytes: PositiveInt = 1024 * MIB
    max_push_files: PositiveInt = 200_000
    max_change_bytes: PositiveInt = 256 * MIB
    max_path_bytes: PositiveInt = 1024
    max_name_bytes: PositiveInt = 255
    max_depth: PositiveInt = 32
    max_reason_chars: PositiveInt = 300
    max_label_chars: PositiveInt = 64
    max_tag_chars: PositiveInt = 255
    max_correction_chars: PositiveInt = 2000
    max_open_corrections: PositiveInt = 50
    max_batch_operations: PositiveInt = 1000
    max_diff_cells: PositiveInt = 400_000_000

    @field_validator("oidc_client_id", "oidc_client_secret")
    @classmethod
    def _with_the_issuer(cls, value: object, info: ValidationInfo) -> object:
        if "oidc_issuer" in info.data and (value is None) != (info.data["oidc_issuer"] is None):
            raise ValueError("set the issuer, the client id and the client secret together")
        return value
