// Conveniences only. Every page works without this file, with times in UTC.
"use strict";

// The server writes times, so it has to be told the viewer's zone.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const cookie = `fleetledger_zone=${zone}`;
const isKept = () => document.cookie.split("; ").includes(cookie);
if (zone && !isKept()) {
  document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
  const page = document.documentElement.dataset;
  const showsTimes = document.querySelector("footer") && !("posted" in page);
  if (isKept() && showsTimes && page.zone !== zone) location.reload();
}

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  const isTyping = event.target.closest("input, select, textarea");
  if (event.key === "/" && search && !isTyping && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
});

// A long undo goes on by sending its form again.
document.querySelector("form[data-continue]")?.requestSubmit();
