image_width: 640
image_height: 480
camera_name: camera
distortion_model: plumb_bob
camera_matrix:
  rows: 3
  cols: 3
  data: [457.0073621574767, 0.0, 332.3, 0.0, 457.0073621574767, 233.1, 0.0, 0.0, 1.0]
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 0.05, 0.002, -0.001, 0.0]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
projection_matrix:
  rows: 3
  cols: 4
  data: [457.0073621574767, 0.0, 332.3, 0.0, 0.0, 457.0073621574767, 233.1, 0.0, 0.0,
    0.0, 1.0, 0.0]
