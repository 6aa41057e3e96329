"""What a model is told beside the task: notes, the survey and mentioned files. It may import `conversation`."""
