"""Does one thing through the proxy with paramiko. Takes a JSON object as its argument, and prints one."""
import json
import sys

import paramiko

job = json.loads(sys.argv[1])


def connect(login, host="127.0.0.1", port=job["port"], sock=None):
    client = paramiko.SSHClient()
    client.load_system_host_keys(job["knownHosts"])
    client.connect(host, port, login, key_filename=job["key"], sock=sock, allow_agent=False, look_for_keys=False)
    return client


def execute(client):
    stdin, stdout, stderr = client.exec_command(job["command"])
    if "input" in job:
        stdin.write(job["input"])
    stdin.channel.shutdown_write()
    return {
        "stdout": stdout.read().decode(),
        "stderr": stderr.read().decode(),
        "status": stdout.channel.recv_exit_status(),
    }


def shell(client):
    channel = client.invoke_shell(width=101, height=33)
    channel.sendall(job["input"])
    return {"stdout": channel.makefile().read().decode(), "status": channel.recv_exit_status()}


def sftp(client):
    files = client.open_sftp()
    try:
        files.put(job["local"], job["remote"])
    except OSError as error:
        return {"error": type(error).__name__}
    files.get(job["remote"], job["local"] + ".back")
    return {"size": files.stat(job["remote"]).st_size}


def jump(client):
    tunnel = client.get_transport().open_channel("direct-tcpip", (job["host"], job["hostPort"]), ("127.0.0.1", 0))
    with connect(job["user"], job["host"], job["hostPort"], tunnel) as inner:
        return execute(inner)


with connect(job["login"]) as outer:
    print(json.dumps({"exec": execute, "shell": shell, "sftp": sftp, "jump": jump}[job["action"]](outer)))
