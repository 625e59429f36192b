name: optuna
best_params:
  game.transmission_noise: 0.015782
best_value: 0.65625
