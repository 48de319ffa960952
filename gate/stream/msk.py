"""Tokens for Amazon MSK's IAM access control."""

import importlib
from dataclasses import dataclass

from gate.errors import UsageError

_SIGNER = "aws_msk_iam_sasl_signer.MSKAuthTokenProvider"


@dataclass(frozen=True)
class MskTokens:
    """Signs with the credentials that AWS's own tools would find."""

    region: str

    def __post_init__(self) -> None:
        try:
            importlib.import_module(_SIGNER)
        except ImportError:
            raise UsageError("Amazon MSK's signer is not installed; install gate[msk]") from None

    def __call__(self, _: str) -> tuple[str, float]:
        provider = importlib.import_module(_SIGNER)
        token, expiry_milliseconds = provider.generate_auth_token(self.region)
        return token, expiry_milliseconds / 1000
