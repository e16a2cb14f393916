"""bench's result, for a person."""

from typing import Any

from rich.table import Table

from counterd.cli.output import out, say

ROWS = {
    "counterd_ms": "counterd, last line to gate command",
    "paper_ms": "the paper's pipeline",
    "onnxruntime_ms": "bare network, ONNX Runtime",
    "openvino_ms": "bare network, OpenVINO",
}


def print_result(result: dict[str, Any]) -> None:
    checks = " and ".join(name for name in ("serials", "fitness") if result[name])
    setup = f"Pack {result['pack']} at {result['dpi']} dpi"
    if checks:
        setup += f", with {checks}"
    say(f"{setup}: {result['notes']:,} notes ({result['data']}), {result['counted']:.1%} counted", "bold")
    paced = result["paced"]
    for title, part in (("Back to back", result["back_to_back"]), (f"At {paced['rate']:,} a minute", paced)):
        table = Table(f"{title}, ms".ljust(max(map(len, ROWS.values()))), box=None)
        for heading in part["counterd_ms"]:
            table.add_column(heading, justify="right", min_width=6)
        for key, name in ROWS.items():
            if part.get(key):
                table.add_row(name, *(f"{ms:.2f}" for ms in part[key].values()))
        out.print("", table)
        if part["ratio"]:
            say(f" counterd's median is {part['ratio']:.2f} of the paper's.")
    say()
    if not (paced["paper_ms"] and result["back_to_back"].get("openvino_ms")):
        say("To time the paper's pipeline and OpenVINO too, install the bench extra (pip install '.[bench]').")
    say(f"Flat out from the recording, log included: {result['unpaced_npm']:,} notes a minute")
    say(f"Late verdicts at {paced['rate']:,} a minute: {paced['late']}")
    start = result["start_up"]
    memory = f"{start['daemon_peak_mb']} MB at most, and {start['with_panel_mb']} MB with its panel"
    say(f"counterd run is ready in {start['ready_s']:.2f} s, and takes {memory}")
    if result["held_npm"] is None:
        say("Most of these notes were rejected, so they say nothing of the speed held. Give notes that the pack knows.")
    else:
        enough = result["held_npm"] >= result["configured_npm"]
        wanted = f"The configuration asks for {result['configured_npm']:,.0f}" + ("." if enough else ": too fast.")
        say(
            f"It held {result['held_npm']:,} notes a minute with no late verdict. {wanted}", "bold" if enough else "red"
        )
