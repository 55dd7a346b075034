"""Fetching as a site asks of a program: within its robots.txt, slowly, and not while it rests."""

import time

import httpx
from protego import Protego

from wiki_build.adding.download import AGENT, Download, FetchError, download
from wiki_build.adding.origins import Origin
from wiki_build.models.resets import asked_wait

# In seconds: between two requests to a site; and the wait beyond which it is left for later.
PAUSE = 1.0
_LONGEST_WAIT = 60
# For a site that turns us away without saying for how long; and the most that one can ask.
_REST, _LONGEST_REST = 600, 7 * 86400
_TURNED_AWAY = (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.SERVICE_UNAVAILABLE)


class Visitor:
    """It makes one request at a time. `resting` is that of `Origins`, and is kept up to date."""

    def __init__(self, resting: dict[str, float], most_bytes: float) -> None:
        self._resting, self._most = resting, most_bytes
        self._rules: dict[str, Protego | FetchError] = {}
        self._last: dict[str, float] = {}

    def fetch(self, origin: Origin) -> Download | None:
        """None if it has not changed. Raises `UnreadableError`."""
        url = httpx.URL(origin.url)
        site = f"{url.scheme}://{url.netloc.decode()}"
        rules = self._rules_of(site)
        if not rules.can_fetch(origin.url, AGENT):
            raise FetchError("is closed to programs by its site's robots.txt. Use `wiki add`.", 403)
        pause = max(PAUSE, rules.crawl_delay(AGENT) or 0)
        time.sleep(max(0, self._last[site] + min(pause, _LONGEST_WAIT) - time.time()))
        headers = {"If-None-Match": origin.etag, "If-Modified-Since": origin.last_modified}
        try:
            return self._get(site, origin.url, {k: v for k, v in headers.items() if v})
        except FetchError as error:
            if error.status == httpx.codes.NOT_MODIFIED:
                return None
            raise
        finally:
            if pause > _LONGEST_WAIT:
                self._resting[site] = max(self._resting.get(site, 0), time.time() + pause)

    def _rules_of(self, site: str) -> Protego:
        """A site without the file allows all, and one that fails to give it allows nothing."""
        if site not in self._rules:
            try:
                text = self._get(site, f"{site}/robots.txt", {}).data.decode("utf-8-sig", "replace")
                self._rules[site] = Protego.parse(text)
            except FetchError as error:
                self._rules[site] = error if error.is_passing else Protego.parse("")
        if isinstance(rules := self._rules[site], FetchError):
            raise rules
        return rules

    def _get(self, site: str, url: str, headers: dict[str, str], again: bool = True) -> Download:
        if (left := self._resting.get(site, 0) - time.time()) > _LONGEST_WAIT:
            raise FetchError(f"is on a site that has asked for {left / 60:.0f} minutes of rest.")
        time.sleep(max(0, left))
        self._resting.pop(site, None)
        try:
            return download(url, self._most, headers)
        except FetchError as error:
            if error.status not in _TURNED_AWAY:
                raise
            asked = asked_wait(error.retry_after)
            wait = _REST if asked is None else min(asked, _LONGEST_REST)
            self._resting[site] = time.time() + (wait if again else max(wait, _REST))
            return self._get(site, url, headers, again=False)
        finally:
            self._last[site] = time.time()
