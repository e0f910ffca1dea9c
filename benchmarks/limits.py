"""The limits outside which `make bench` reports a regression.

Each leaves a margin beyond the worst figure measured on AMD EPYC and Intel Xeon CPUs, with one thread and torch's
CPU build. The comments give the measured range, which includes runs on a busy machine. Absolute times depend too much
on the CPU to have a limit.
"""

# Speed, relative to another implementation.
MIN_BEAM_VS_GENERATE = 1.25  # 1.57 to 2.61
MIN_BEAM_VS_CTRANSLATE2 = 0.6  # 0.79 to 0.95
MIN_SAMPLING_VS_GENERATE = 1.8  # 2.45 to 4.49
MIN_SAMPLING_VS_CTRANSLATE2 = 0.65  # 0.85 to 1.40
MIN_CROSS_ENCODER_VS_SENTENCE_TRANSFORMERS = 1.0  # 1.25 to 2.79
MIN_TRAINING_VS_DENSE = 2.1  # 2.61 to 3.62
MIN_TRAINING_SHARE_OF_PEAK_FLOPS = 0.33  # 0.44 to 0.68

# Cost, relative to a smaller or simpler task.
MAX_ONE_STORY_VS_IMPORTS = 1.6  # 1.26 to 1.33
MAX_SHARED_STORY_VS_SEPARATE = 0.85  # 0.68 to 0.69; encoding the story again for each ending gives about 1
MAX_REVIEW_VS_CHOOSE = 2  # a requirement, not a measured margin
MAX_LONG_STORY_FLOPS_GROWTH = 8  # 7.0
MAX_LONG_STORY_TIME_GROWTH = 11  # 6.5 to 8.7
MAX_MANY_STORIES_TIME_GROWTH = 13  # 10.7
MAX_MANY_STORIES_MEMORY_GROWTH = 1.2  # 1.01
MAX_WORKBOOK_TIME_GROWTH = 11  # 10.3

# The server.
MIN_CONCURRENT_VS_ONE_CLIENT = 2  # 2.77 to 3.09; no batching gives about 1
MAX_SERVER_MEMORY_GROWTH = 1.05  # 1.00
MAX_STORIES_BEFORE_A_SINGLE_ONE = 128
MAX_STORIES_AFTER_ABANDONING = 64

# Peak memory, in GB.
MAX_WRITE_GB = 1.1  # 0.60 to 0.73
MAX_CHOOSE_GB = 0.8  # 0.45 to 0.46
MAX_LM_GB = 1.8  # 1.28
MAX_COMPACT_GB = 4  # 3.12
MAX_STORYTELLER_GB = 4.5  # 3.86

# Chat models.
MAX_STORYTELLER_VS_ENGINE = 1.1  # 1.00 to 1.03
MAX_FOUR_CANDIDATES_VS_ONE = 4.5  # 2.38 to 3.78, by the CPU and the sampled lengths
MIN_CONCURRENCY_8_VS_1 = 6  # 7.33
