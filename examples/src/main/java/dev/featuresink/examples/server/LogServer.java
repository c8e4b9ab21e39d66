package dev.featuresink.examples.server;

import com.sun.net.httpserver.HttpServer;
import dev.featuresink.examples.Failures;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** A read-only server of the history, snapshots and files of the tables under one root. */
@Command(name = "log-server", mixinStandardHelpOptions = true)
public final class LogServer implements Callable<Integer> {
    private static final int THREADS = 4;

    @Option(
            names = "--root",
            required = true,
            description = "The directory or URL whose tables are served.")
    private String root = "";

    @Option(
            names = "--storage",
            paramLabel = "NAME=VALUE",
            description =
                    "An object store's option. A credential must be '$${env:NAME}' or"
                            + " '$${file:PATH}'.")
    private Map<String, String> storage = new TreeMap<>();

    @Option(
            names = "--host",
            description =
                    "The address to listen on. Default: 127.0.0.1. There is no authentication.")
    private String host = "127.0.0.1";

    @Option(names = "--port", description = "0 takes any free one. Default: 8080.")
    private int port = 8080;

    public static void main(String[] args) {
        System.exit(
                new CommandLine(new LogServer())
                        .setExecutionExceptionHandler(
                                (failure, command, parsed) -> Failures.report(failure))
                        .execute(args));
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        HttpServer server = start(new InetSocketAddress(host, port), new Tables(root, storage));
        System.out.println(
                "Serving http://"
                        + host
                        + ":"
                        + server.getAddress().getPort()
                        + "/tables/<table>/history");
        Thread.currentThread().join();
        return 0;
    }

    static HttpServer start(InetSocketAddress address, Tables tables) throws IOException {
        HttpServer server = HttpServer.create(address, 0);
        server.createContext("/", new Routes(tables, address.getAddress().isLoopbackAddress()));
        server.setExecutor(Executors.newFixedThreadPool(THREADS));
        server.start();
        return server;
    }
}
