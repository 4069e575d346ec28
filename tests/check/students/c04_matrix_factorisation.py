import numpy as np

np.random.seed(4)

def sq_error(P, Q, ratings, rated, lam=0.1):
    diff = (P @ Q.T - ratings) * rated
    return 0.5 * np.sum(diff ** 2) + lam / 2 * (np.sum(P ** 2) + np.sum(Q ** 2))

def gradients(P, Q, ratings, rated, lam=0.1):
    guess = P @ Q.T
    E = guess - ratings
    gP = E @ Q + lam * P
    gQ = E.T @ P + lam * Q
    return gP, gQ

# 5 users, 4 films, 0 = not seen
ratings = np.array([[5, 3, 0, 1], [4, 0, 0, 1], [1, 1, 0, 5], [1, 0, 0, 4], [0, 1, 5, 4.]])
rated = ratings > 0
P, Q = np.random.randn(5, 2), np.random.randn(4, 2)

# ---- trial
FAULTY = 'E = guess - ratings'
RIGHT = 'E = (guess - ratings) * rated'
def check(mg):
    return mg.gradcheck(sq_error, P, Q, ratings, rated, grad=gradients, argnums=(0, 1))
