"""The names of the server's threads. The command knows them by these, and exits without waiting for them."""

MODEL_THREAD = "storyend-model"
UPLOAD_THREAD = "storyend-upload"
