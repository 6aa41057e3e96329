"""From a file, a change in words and a small model's reply to the new text. Nothing here makes a request or writes."""
