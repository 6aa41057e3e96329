"""Leave a command's output as a terminal would show it: redrawn lines collapsed, and no escape sequence."""

import re

CSI = r"\x1b\[[0-?]*[ -/]*[@-~]"
STRING = r"\x1b[\]PX^_k][^\x07\x1b\n]*(?:\x07|\x1b\\)?"  # links, titles, images
ESCAPE = re.compile(rf"{CSI}|{STRING}|\x1b[ -/]*[0-~]?|[\x07\x0e\x0f]")
MOVE = re.compile(r"\r|\x08|\x1b[78]|\x1b\[[0-9;]{0,9}[A-HJKsu]")
PIECE = re.compile(rf"({MOVE.pattern}|\n)")
HEIGHT, WIDTH = 200, 1000  # how far the cursor can be sent


def may_redraw(output: bytes) -> bool:
    return b"\r" in output or b"\x08" in output or b"\x1b" in output


def render(output: str) -> str:
    text = ESCAPE.sub(lambda found: found[0] if MOVE.fullmatch(found[0]) else "", output).replace("\r\n", "\n")
    if "\r" not in text and "\x08" not in text and "\x1b" not in text:
        return text
    screen = Screen()
    for number, piece in enumerate(PIECE.split(text)):
        if number % 2:
            screen.obey(piece)
        elif piece:
            screen.write(piece)
    return "\n".join(screen.lines)


class Screen:
    """A terminal that neither wraps nor forgets lines, which is why no emulator of a fixed size is used."""

    def __init__(self) -> None:
        self.lines = [""]
        self.row = self.column = 0
        self.saved = (0, 0)

    def write(self, text: str) -> None:
        line = self.lines[self.row].ljust(self.column)
        self.lines[self.row] = line[: self.column] + text + line[self.column + len(text) :]
        self.column += len(text)

    def obey(self, control: str) -> None:
        argument = control[2:-1].partition(";")[0]
        count = int(argument or 1) or 1
        match control[-1]:
            case "\r":
                self.column = 0
            case "\n" | "E":
                self._go(self.row + min(count, HEIGHT), 0)
            case "\x08" | "D":
                self._go(self.row, self.column - count)
            case "A":
                self._go(self.row - min(count, HEIGHT), self.column)
            case "B":
                self._go(self.row + min(count, HEIGHT), self.column)
            case "C":
                self._go(self.row, self.column + min(count, WIDTH))
            case "F":
                self._go(self.row - min(count, HEIGHT), 0)
            case "G":
                self._go(self.row, min(count, WIDTH) - 1)
            case "H" if self.lines[-1]:  # a fresh screen; what came before stays, as in a terminal's scrollback
                self._go(len(self.lines), 0)
            case "K":
                self._erase_line(argument)
            case "J" if argument in ("", "0"):
                self._erase_line("")
                del self.lines[self.row + 1 :]
            case "7" | "s":
                self.saved = self.row, self.column
            case "8" | "u":
                self._go(*self.saved)

    def _go(self, row: int, column: int) -> None:
        self.row, self.column = max(row, 0), max(column, 0)
        while len(self.lines) <= self.row:
            self.lines.append("")

    def _erase_line(self, part: str) -> None:
        line = self.lines[self.row]
        if part == "1":
            self.lines[self.row] = " " * (self.column + 1) + line[self.column + 1 :]
        elif part == "2":
            self.lines[self.row] = ""
        else:
            self.lines[self.row] = line[: self.column]
