import os
import threading
import webbrowser


def open_browser(url: str) -> None:
    # Without a screen, webbrowser would start a text browser in this very terminal.
    if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY") or os.environ.get("BROWSER"):
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
