"""An office, reached over TLS."""

import httpx

from counterd.errors import CheckError
from counterd.office.credentials import Credential
from counterd.office.parcels import Parcel, Position, RefusedLogError

PATIENCE = httpx.Timeout(120, connect=10)


class NotReachedError(CheckError):
    pass


class RemoteOffice:
    def __init__(self, credential: Credential) -> None:
        self._url = credential.url
        self._client = httpx.Client(
            base_url=f"{credential.url.rstrip('/')}/v1/",
            headers={"authorization": f"Bearer {credential.secret}"},
            verify=credential.tls(),
            timeout=PATIENCE,
            limits=httpx.Limits(keepalive_expiry=60),
            trust_env=False,
        )

    def close(self) -> None:
        self._client.close()

    def position(self) -> Position:
        return Position.model_validate_json(self._ask("GET", "position").content)

    def hashes(self, after: int) -> list[str]:
        return self._ask("GET", f"hashes/{after}").json()

    def take(self, parcel: Parcel) -> Position:
        return Position.model_validate_json(self._ask("POST", "parcels", parcel.model_dump_json().encode()).content)

    def take_file(self, sha256: str, content: bytes) -> None:
        self._ask("PUT", f"files/{sha256}", content)

    def file(self, sha256: str) -> bytes:
        return self._ask("GET", f"files/{sha256}").content

    def _ask(self, method: str, path: str, content: bytes | None = None) -> httpx.Response:
        try:
            response = self._client.request(method, path, content=content)
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                cause = "what answers there is not the office that issued the credential"
            raise NotReachedError(f"{self._url}: {cause}") from None
        if response.status_code == httpx.codes.CONFLICT:
            raise RefusedLogError(response.text)
        if not response.is_success:
            raise NotReachedError(f"{self._url}: {response.text[:300]}")
        return response
