Collections:
  - Name: Banks
    Paper:
      Title: Rethinking Encoder-Decoder Flow Through Shared Structures
      URL: https://arxiv.org/abs/2501.14535
    README: docs/zoo.md
Models:
  - Name: depth-vits
    In Collection: Banks
    Config: configs/zoo/depth-vits.py
    Weights: mmbanks/zoo/depth-vits.safetensors
    README: mmbanks/zoo/depth-vits.md
    Results:
      - Task: Monocular Depth Estimation
        Dataset: 12 frames of Middlebury 2014 and Hypersim
        Metrics: {Edge F1: 0.591, AbsRel: 0.119, d1: 0.866}
  - Name: depth-vitl
    In Collection: Banks
    Config: configs/zoo/depth-vitl.py
    Weights: mmbanks/zoo/depth-vitl.safetensors
    README: mmbanks/zoo/depth-vitl.md
    Results:
      - Task: Monocular Depth Estimation
        Dataset: 12 frames of Middlebury 2014 and Hypersim
        Metrics: {Edge F1: 0.666, AbsRel: 0.104, d1: 0.889}
  - Name: depth-vits-nyu
    In Collection: Banks
    Config: configs/zoo/depth-vits-nyu.py
    Weights: mmbanks/zoo/depth-vits-nyu.safetensors
    README: mmbanks/zoo/depth-vits-nyu.md
    Results:
      - Task: Monocular Depth Estimation
        Dataset: 323 test frames of NYU Depth V2
        Metrics: {Edge F1: 0.566, AbsRel: 0.12, d1: 0.877}
  - Name: depth-vitl-nyu
    In Collection: Banks
    Config: configs/zoo/depth-vitl-nyu.py
    Weights: mmbanks/zoo/depth-vitl-nyu.safetensors
    README: mmbanks/zoo/depth-vitl-nyu.md
    Results:
      - Task: Monocular Depth Estimation
        Dataset: 323 test frames of NYU Depth V2
        Metrics: {Edge F1: 0.613, AbsRel: 0.091, d1: 0.932}
  - Name: seg-vits-nyu40
    In Collection: Banks
    Config: configs/zoo/seg-vits-nyu40.py
    Weights: mmbanks/zoo/seg-vits-nyu40.safetensors
    README: mmbanks/zoo/seg-vits-nyu40.md
    Results:
      - Task: Semantic Segmentation
        Dataset: 323 test frames of NYU Depth V2
        Metrics: {mIoU: 55.96}
