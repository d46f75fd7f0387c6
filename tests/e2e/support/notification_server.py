"""A desktop's notification server, which appends what it is asked to show to the file argv[1]."""

import json
import sys

import dbus
import dbus.service
from dbus.mainloop.glib import DBusGMainLoop
from gi.repository import GLib

NAME = "org.freedesktop.Notifications"


class Server(dbus.service.Object):
    @dbus.service.method(NAME, in_signature="susssasa{sv}i", out_signature="u")
    def Notify(self, app, _replaces, _icon, title, body, _actions, hints, _timeout):  # noqa: N802
        shown = {"app": app, "title": title, "body": body, "urgency": int(hints["urgency"])}
        with open(sys.argv[1], "a") as log:
            log.write(json.dumps(shown) + "\n")
        return 1

    @dbus.service.method(NAME, out_signature="ssss")
    def GetServerInformation(self):  # noqa: N802
        return "test", "blobcheck", "1", "1.2"


name = dbus.service.BusName(NAME, dbus.SessionBus(mainloop=DBusGMainLoop()))
server = Server(name, "/org/freedesktop/Notifications")
open(sys.argv[1], "a").close()
GLib.MainLoop().run()
