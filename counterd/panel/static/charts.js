// Each chart is a table with bars in it, so a screen reader gets the same figures.

import { get } from "./api.js";
import { $, choice, fill, h, reporting, scrollingCard, table } from "./dom.js";
import { daysAfter, number, words } from "./format.js";

const SPANS = { 0: "Today, by hour", 6: "The last 7 days", 29: "The last 30 days" };

function bars(heading, counts) {
  const most = Math.max(1, ...counts.map(([, count]) => count));
  return table([heading, "Bar", "Rejects"], counts.map(([label, count]) => [label, h("progress", { value: count, max: most, "aria-label": label }), number(count)]));
}

export async function showCharts(now, daysBack = "0") {
  const today = now.slice(0, 10), hourly = daysBack === "0";
  const day = (back) => daysAfter(today, -back);
  const { rejects } = await get("statistics", { since: day(daysBack), by: hourly ? "hour" : "day" });
  const sum = (key, value) => rejects.filter((row) => row[key] === value).reduce((total, row) => total + row.count, 0);
  const reasons = [...new Set(rejects.map((row) => row.reason))].map((reason) => [words(reason), sum("reason", reason)]);
  const hours = Array.from({ length: Number(now.slice(11, 13)) + 1 }, (_, hour) => String(hour).padStart(2, "0")).reverse();
  const periods = hourly
    ? hours.map((hour) => [`${hour}:00`, sum("period", `${today}T${hour}`)])
    : Array.from({ length: Number(daysBack) + 1 }, (_, back) => [day(back), sum("period", day(back))]);
  const span = choice("Period", "span", Object.entries(SPANS), daysBack);
  span.onchange = reporting(async () => {
    await showCharts(now, span.control.value);
    $("charts").querySelector("select").focus();
  });
  const card = (title, ...content) => scrollingCard(title, h("h2", {}, title), content);
  fill($("charts"),
    card("Rejects by reason", span, bars("Reason", reasons.sort((a, b) => b[1] - a[1]))),
    card("Rejects over time", bars(hourly ? "Hour" : "Day", periods)));
}
