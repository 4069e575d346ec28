import numpy as np

user_ids = np.array([0, 0, 1, 2, 2, 3, 1])
item_ids = np.array([1, 2, 0, 1, 3, 4, 2])
stars = np.array([5., 3., 4., 1., 2., 5., 3.])


def mf_loss(users, items, lam=0.05):
    u = users[user_ids]
    v = items[item_ids]
    err = np.sum(u * v, axis=1) - stars
    loss = np.mean(err ** 2) + lam * (np.sum(users ** 2) + np.sum(items ** 2))

    coef = 2 * err[:, np.newaxis] / len(stars)
    d_users = 2 * lam * users
    d_items = 2 * lam * items
    for row, uid in enumerate(user_ids):
        d_users[uid] += coef[row] * v[row]
    d_items[item_ids] += coef * u
    return loss, (d_users, d_items)

np.random.seed(17)
users = np.random.rand(4, 2)
items = np.random.rand(5, 2)


# ---- trial
FAULTY = "d_items[item_ids] += coef * u"
RIGHT = "np.add.at(d_items, item_ids, coef * u)"
def check(mg):
    return mg.gradcheck(mf_loss, users, items, argnums=(0, 1))
