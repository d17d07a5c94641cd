"""Posting JSON to a provider, at the address and with the headers that its SDK would use.

The SDKs' own way of sending takes a third of the time of a run against a fast server.
"""

import json
import urllib.request
from collections.abc import Mapping
from typing import Any, NamedTuple

import aiohttp
import httpx2
from yarl import URL

_SECONDS_TO_CONNECT = 15
_SECONDS_IDLE = 4
"""Servers built on uvicorn close an idle connection after five."""


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes


class Transport:
    def __init__(self, sdk_client: Any, seconds_of_silence: float) -> None:
        self.base = URL(str(sdk_client.base_url))
        headers = {**sdk_client.default_headers, **sdk_client.auth_headers}
        self._headers = {name: value for name, value in headers.items() if isinstance(value, str)}
        if self.base.user:  # a password in the URL takes the key's place
            self._headers.pop("Authorization", None)
        self._timeout = aiohttp.ClientTimeout(
            sock_connect=_SECONDS_TO_CONNECT, sock_read=seconds_of_silence
        )
        self._proxy = _proxy_for(self.base)
        self._session: aiohttp.ClientSession | None = None

    async def post(self, path: str, body: Mapping[str, Any]) -> Answer:
        """`path` is the whole of the URL's."""
        if self._session is None:  # it belongs to the event loop, which was not there before
            certificates = httpx2.create_ssl_context() if self.base.scheme == "https" else True
            connector = aiohttp.TCPConnector(
                limit=0, keepalive_timeout=_SECONDS_IDLE, ssl=certificates
            )
            self._session = aiohttp.ClientSession(connector=connector, timeout=self._timeout)
        async with self._session.post(
            self.base.with_path(path, keep_query=True),
            data=json.dumps(body, ensure_ascii=False).encode(),
            headers=self._headers,
            proxy=self._proxy,
        ) as response:
            return Answer(response.status, response.headers, await response.read())

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()


def _proxy_for(url: URL) -> str | None:
    """aiohttp would look it up again for each call."""
    if urllib.request.proxy_bypass(f"{url.host}:{url.port}"):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
