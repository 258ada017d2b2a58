"""Made-up secrets, built at run time so that no file holds anything that looks like a live one."""

import base64
import random
import string

ALNUM, HEX, CAPITALS = string.ascii_letters + string.digits, "0123456789abcdef", string.ascii_uppercase + "234567"


def noise(length, alphabet=ALNUM, seed=0):
    return "".join(random.Random(f"{length}/{seed}").choices(alphabet, k=length))


def b64(text):
    return base64.b64encode(text.encode()).decode()


def armour(edge, sort="RSA "):
    return f"-----{edge} {sort}PRIVATE" + " KEY-----"


KEY_LINES = [noise(64, ALNUM + "+/", seed) for seed in range(8)] + [noise(18) + "=="]
PEM = "\n".join([armour("BEGIN"), *KEY_LINES, armour("END")])
GITHUB = "gh" + "p_" + noise(36)
ANTHROPIC = "sk-" + "ant-api03-" + noise(93, ALNUM + "_-") + "AA"
JWT = ".".join([b64('{"alg":"HS256"}'), b64('{"sub":"1234567"}').rstrip("="), noise(43)])
PASSWORD = "Tr0ub" + "4dor&3"
