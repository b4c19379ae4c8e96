"""What a user of transformers would run: peer_pipeline.py MODEL DTYPE INPUT OUT."""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from transformers import pipeline

model, dtype, source, out = *sys.argv[1:3], *map(Path, sys.argv[3:])
estimate = pipeline('depth-estimation', model=model, dtype=dtype)
out.mkdir(exist_ok=True)
if source.suffix == '.mp4':
    video = cv2.VideoCapture(str(source))
    size = int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT))
    writer = cv2.VideoWriter(str(out / source.name), cv2.VideoWriter.fourcc(*'mp4v'), 25, size)
    while (frame := video.read()[1]) is not None:
        grey = estimate(Image.fromarray(frame[..., ::-1]))['depth']
        writer.write(cv2.applyColorMap(np.asarray(grey), cv2.COLORMAP_INFERNO))
    writer.release()
else:
    for photo in sorted(source.iterdir()) if source.is_dir() else [source]:
        result = estimate(str(photo))
        result['depth'].save(out / photo.name)
        np.save(out / photo.stem, result['predicted_depth'].float().numpy())
